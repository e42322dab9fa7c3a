"""Finding, installing and running CmdStan."""
