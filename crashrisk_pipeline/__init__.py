"""From raw crash files to where a road network is dangerous, why, and how sure that is."""
