"""The layers of a glTF file: its JSON, its bytes, its materials and what its extras say."""
