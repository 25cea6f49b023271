mod builder;
mod format;
mod reading;
