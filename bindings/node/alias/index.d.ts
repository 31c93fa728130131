export * from 'tensorite/tfjs-node';
