"""What answers a question again: functions, local models and endpoints. Only these call out."""
