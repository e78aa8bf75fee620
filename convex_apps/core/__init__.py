"""What every application shares: the model base, dispatch, certificates, saving and errors."""
