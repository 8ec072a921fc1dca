"""An answer as one web page, for someone who will never run rlx."""
