"""The providers' formats that we speak ourselves, with no SDK."""
