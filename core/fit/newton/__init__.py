"""LogitBoost and regression: stumps fitted by Newton steps."""
