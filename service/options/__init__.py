"""What a caller may ask for, as schemas."""
