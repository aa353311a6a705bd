"""The lab's mirror of binaries, apt packages and charts. See ../image/README.md."""
