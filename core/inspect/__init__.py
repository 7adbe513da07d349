"""What a model says and how well: explanations, evaluation, drift and scorecards."""
