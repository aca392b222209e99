"""Why a plan is as it is: a few words for each row, and a short rule for all of them."""
