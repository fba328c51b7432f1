"""One small module for each layout of log. `chatbots.readers.registry` lists them."""
