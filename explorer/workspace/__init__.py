"""What is kept for a reviewer between visits."""
