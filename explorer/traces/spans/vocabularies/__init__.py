"""What the attributes of a span mean. One trace, and even one span, may mix several vocabularies."""
