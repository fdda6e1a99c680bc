"""What makes an autopilot fit for a race: it looks out for rivals, and overtakes them."""
