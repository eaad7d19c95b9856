"""Plain functions over a Case. None of them touches a file or asks which format it came from."""
