"""Steps, the session tree and the loop, as plain values. No I/O."""
