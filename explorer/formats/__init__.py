"""Which formats and kinds of graph there are, and opening any mix of them as one Case."""
