// A small "what is near me" app on Mongoose. Nothing in it knows which server it talks to.

import mongoose from "mongoose";

const { Schema } = mongoose;

const shape = (kind, coordinates) =>
  new Schema({ type: { type: String, enum: [kind], required: true }, coordinates }, { _id: false });
const point = (coordinates) => ({ type: "Point", coordinates });

const placeSchema = new Schema(
  {
    slug: { type: String, required: true, unique: true },
    kind: String,
    tags: { type: [String], index: true },
    price: Schema.Types.Decimal128,
    visits: { type: Number, default: 0 },
    reviews: [new Schema({ author: String, stars: Number, hidden: Boolean }, { _id: false })],
    location: shape("Point", [Number]),
  },
  { timestamps: true },
);
placeSchema.index({ location: "2dsphere", kind: 1 });

const districtSchema = new Schema({ _id: String, area: { type: shape("Polygon", [[[Number]]]), index: "2dsphere" } });

const courierSchema = new Schema({
  _id: String,
  position: { type: shape("Point", [Number]), index: "2dsphere" },
  heading: { type: Schema.Types.ObjectId, ref: "Place" },
  seen: { type: Date, expires: "1h" },
});

export async function open(uri) {
  const connection = await mongoose.createConnection(uri).asPromise();
  const Place = connection.model("Place", placeSchema);
  const District = connection.model("District", districtSchema);
  const Courier = connection.model("Courier", courierSchema);
  await Promise.all([Place.init(), District.init(), Courier.init()]);

  return {
    connection,
    models: { Place, District, Courier },

    addPlaces: (places) => Place.insertMany(places.map(({ at, ...rest }) => ({ ...rest, location: point(at) }))),

    addDistrict: (name, rings) => District.create({ _id: name, area: { type: "Polygon", coordinates: rings } }),

    nearby: (at, kind, metres) =>
      Place.find({ kind })
        .where("location")
        .near({ center: point(at), maxDistance: metres })
        .limit(10)
        .select("slug -_id")
        .lean(),

    bestNearby: (at) =>
      Place.aggregate()
        .near({ near: point(at), distanceField: "metres", maxDistance: 3000, query: { tags: "open late" } })
        .unwind("reviews")
        .group({ _id: "$slug", stars: { $avg: "$reviews.stars" }, metres: { $first: { $round: "$metres" } } })
        .facet({
          best: [{ $sort: { stars: -1, _id: 1 } }, { $limit: 5 }],
          byDistance: [{ $bucket: { groupBy: "$metres", boundaries: [0, 1000, 2000], default: "far" } }],
        }),

    async districtAt(at) {
      const district = await District.findOne().where("area").intersects().geometry(point(at));
      const inside = district && { location: { $geoWithin: { $geometry: district.area.toObject() } } };
      return district && { name: district.id, places: await Place.countDocuments(inside) };
    },

    search: (text) =>
      Place.find({ slug: new RegExp(text, "i"), price: { $lt: "20.00" } }, { _id: 0, slug: 1, reviews: { $slice: -1 } })
        .sort("slug")
        .lean(),

    async review(slug, author, stars) {
      const place = await Place.findOne({ slug });
      place.reviews.push({ author, stars });
      place.$inc("visits", 1);
      await place.save();
    },

    hideReviewsBy: (author) =>
      Place.updateMany(
        { "reviews.author": author },
        { $set: { "reviews.$[own].hidden": true } },
        { arrayFilters: [{ "own.author": author }] },
      ),

    reportPositions: (reports) =>
      Courier.bulkWrite(
        reports.map(({ name, at, heading }) => ({
          updateOne: {
            filter: { _id: name },
            update: { position: point(at), heading, seen: new Date() },
            upsert: true,
          },
        })),
        { ordered: false },
      ),

    nearestCourier: (at) =>
      Courier.findOne({ position: { $near: { $geometry: point(at) } } }, "heading")
        .populate("heading", "slug -_id")
        .lean(),
  };
}
