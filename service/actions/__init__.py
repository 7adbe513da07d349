"""What a request does, with no web framework in it."""
