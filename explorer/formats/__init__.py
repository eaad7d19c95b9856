"""Readers: files in, one Case out. `loading.FORMATS` lists them."""
