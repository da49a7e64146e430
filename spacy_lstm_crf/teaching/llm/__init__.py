"""A large language model as a teacher, behind any server with OpenAI's chat completions API."""
