"""The backend interface: tensors, ops, state and compiled steps."""
