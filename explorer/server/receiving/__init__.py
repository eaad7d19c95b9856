"""Taking OTLP over HTTP into a folder."""
