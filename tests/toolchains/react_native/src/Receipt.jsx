export const Receipt = ({ cart }) => (
  <section title="Reçu">
    <b>{cart.total() /* @jsx */}</b>
  </section>
);
