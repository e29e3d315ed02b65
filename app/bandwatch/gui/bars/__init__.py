"""The lines above and below the scope: messages, the radio's state and the status bar."""
