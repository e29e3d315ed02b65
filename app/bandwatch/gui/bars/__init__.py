"""The lines above and below the scope: messages, the radio's state, listening and the status."""
