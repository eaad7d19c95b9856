"""Finding credentials and personal data in text, and putting masks in their place."""
