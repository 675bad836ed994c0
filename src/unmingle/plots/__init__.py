"""Pictures. Nothing else imports matplotlib, and this is imported only to draw."""
