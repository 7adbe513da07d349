"""AdaBoost: weighted votes of stumps."""
