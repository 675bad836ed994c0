Identification = Identifier = LibrarySeparator = identify = None
