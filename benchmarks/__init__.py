"""stumpboost beside its peers, measured in turn in one run. See docs/performance.md."""
