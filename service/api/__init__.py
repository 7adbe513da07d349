"""HTTP: a file for each resource, behind one gateway."""
