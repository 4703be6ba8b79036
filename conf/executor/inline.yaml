# In the calling process, for a debugger.
name: inline
