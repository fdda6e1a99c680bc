"""The descent on a level lap, in a CPU's vector registers. `descent` is the way in."""
