"""Pictures of a model, drawn with matplotlib."""
