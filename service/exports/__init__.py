"""A model as an ONNX graph, a SQL query or a scorecard."""
