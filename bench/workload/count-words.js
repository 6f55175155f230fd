export function countWords(doc) {
  return doc.text.split(' ').length;
}
