"""What each model call was shown and what it replied, in one form. It is worked out when first wanted."""
