"""The local model: the Ollama client, and the queue of questions for it."""
