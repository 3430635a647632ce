"""`ascend-ptoas`: stands in for the vendor's `ptoas`, and synchronizes each kernel on its way."""
