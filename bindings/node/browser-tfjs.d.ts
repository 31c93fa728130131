// Importing it registers the TF.js back end `tensorite`.
export {};
