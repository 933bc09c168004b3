"""The blind benchmark: whether the profile decides as the person does."""
