"""Writing a trained student for other programs: transformers, llama.cpp and Ollama."""
