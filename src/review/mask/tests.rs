//! What the mask hides and what it leaves.
