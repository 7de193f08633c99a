// Places around one point, the same on every run.

export const CENTRE = [13.405, 52.52];

/** Points along a sunflower's spiral, so that no two are equally far from anything that a test asks about. */
export function spot(number) {
  const [angle, reach] = [number * 2.399963, 0.001 * Math.sqrt(number + 1)];
  return [CENTRE[0] + reach * Math.cos(angle), CENTRE[1] + reach * Math.sin(angle)];
}

export const places = Array.from({ length: 600 }, (_, number) => {
  const kind = ["cafe", "bakery", "bar"][number % 3];
  return {
    slug: `${kind}-${number}`,
    kind,
    tags: ["open late", "garden", "music"].filter((_, place) => number % (place + 2) === 0),
    price: `${number % 40}.50`,
    reviews: Array.from({ length: number % 4 }, (_, place) => ({
      author: `a${place}`,
      stars: 1 + ((number + place) % 5),
    })),
    at: spot(number),
  };
});

/** A closed ring around the centre. */
export function square(degrees) {
  const corner = (side) => [
    CENTRE[0] + (side % 4 < 2 ? degrees : -degrees),
    CENTRE[1] + ((side + 1) % 4 < 2 ? -degrees : degrees),
  ];
  return [0, 1, 2, 3, 4].map(corner);
}
