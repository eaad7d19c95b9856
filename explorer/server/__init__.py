"""What stands between the network and the pages: who is let in, and what each visitor may use."""
