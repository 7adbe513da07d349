"""A model as an ONNX graph or a SQL query."""
