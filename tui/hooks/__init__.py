"""The only code that uses Textual's private names. tests/kit/test_hooks.py checks those names."""
