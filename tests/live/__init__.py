"""The contract on the user's own cloud account: `make live PROVIDER=...`. Only __main__.py reaches one."""
