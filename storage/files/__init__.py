"""Files in and out: `importer` loads them, `undo` takes an import back, `exporter` writes all."""
