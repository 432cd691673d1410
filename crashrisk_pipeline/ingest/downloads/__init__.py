"""Sources that live on a server. A refresh copies them under `.crashrisk/downloads`, and they are read from there."""
